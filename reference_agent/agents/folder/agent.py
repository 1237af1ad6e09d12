"""One sentence on a folder, for its parent's index."""

import posixpath

from reference_agent.agents.models import Judgement, Model, prompt
from reference_agent.guards.problems import within
from reference_agent.guards.text import Destination, check_plain
from reference_agent.okf import markup
from reference_agent.okf.index import Folder

MAX_LISTED = 30


async def describe_folder(model: Model, folder: Folder) -> Judgement[str]:
    """The sentence as markdown, or an empty one and the guards' findings."""
    listings = sorted(folder.concepts.items())
    step = -(-len(listings) // MAX_LISTED) or 1  # spread over the folder, since names cluster by topic
    lines = [
        f"Folder: {folder.path}",
        f"It holds {markup.count(len(listings), 'concept')}{', among them' if step > 1 else ''}:",
        *(
            markup.one_line(f"- {item.title} ({item.type}): {item.description}")[:200]
            for _, item in listings[::step]
        ),
    ]
    if folder.subfolders:
        lines.append(
            f"Subfolders: {', '.join(sorted(map(posixpath.basename, folder.subfolders))[:MAX_LISTED])}"
        )
    answer = await model.say(prompt("folder"), "\n".join(lines))
    text, problems = check_plain(
        answer.strip().partition("\n\n")[0].strip('"'), Destination(folder.index_path, ())
    )
    return Judgement("" if problems else markup.literal(text), within("sentence: ", problems))
