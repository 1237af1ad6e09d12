"""The end of every run that writes: the sentences on folders, for the indexes."""

from reference_agent.agents.folder.agent import describe_folder
from reference_agent.okf.index import Folder, folders_of
from reference_agent.pipeline.run import Run
from reference_agent.store.indexes import Sentence, sentence_inputs
from reference_agent.store.state import fingerprint


async def finish_bundle(run: Run) -> None:
    sentences: dict[str, Sentence] = {}

    async def describe(folder: Folder) -> None:
        assert run.model
        verdict = await describe_folder(run.model, folder)
        run.drop(f"{folder.path}/", verdict.problems)
        sentences[folder.path] = Sentence(verdict.sound, _inputs(run, folder))

    if run.model:
        await run.each("Describing folders", {f"{f.path}/": f for f in folders_to_describe(run)}, describe)
    run.workspace.end_run(sentences)


def folders_to_describe(run: Run) -> list[Folder]:
    if run.only:
        return []
    workspace = run.workspace
    folders = folders_of(workspace.concepts)
    return [
        folders[path]
        for parent in folders.values()
        for path, inputs in sorted(sentence_inputs(workspace.state, parent).items())
        if run.force or inputs != _inputs(run, folders[path])
    ]


def _inputs(run: Run, folder: Folder) -> str:
    return fingerprint(sorted(folder.concepts), sorted(folder.subfolders), run.guidance)
