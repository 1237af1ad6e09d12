// The web app: the viewer, and what needs a server. `serve --http` sends this in place of ../main.js.

import "../main.js";
import { askPane } from "./ask.js";
import { checkPane } from "./check.js";
import { startDesk } from "./desk.js";
import { startLiveDocuments } from "./live.js";
import { queuePane } from "./queue.js";
import { features } from "./server.js";
import { definePane } from "./terms.js";

startDesk({
  Ask: askPane,
  Check: checkPane,
  ...(features.canWrite && { Define: definePane }),
  Queue: queuePane,
});
startLiveDocuments();
