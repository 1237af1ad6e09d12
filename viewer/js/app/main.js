// The web app: the viewer, and what needs a server. `serve --http` sends this in place of ../main.js.

import "../main.js";
import { askPane } from "./ask.js";
import { checkPane } from "./check.js";
import { startDesk } from "./desk.js";
import { startLiveDocuments } from "./live.js";
import { queuePane } from "./queue.js";

startDesk({ Ask: askPane, Check: checkPane, Queue: queuePane });
startLiveDocuments();
