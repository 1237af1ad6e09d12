"""The `ingest` run: dictionaries, and the web agent with its guards over files and URLs, on any bundle."""

from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack
from pathlib import Path

from reference_agent.agents.models import Model
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.documents.reading.view import BundleView
from reference_agent.documents.retirement import REMOVED_KEY
from reference_agent.errors import UsageError
from reference_agent.okf.bundle import RESERVED
from reference_agent.pipeline.arguments import Arguments
from reference_agent.pipeline.facts.claims import show_claims
from reference_agent.pipeline.facts.metrics import write_metrics
from reference_agent.pipeline.prose.dictionaries import is_dictionary_type, read_dictionaries
from reference_agent.pipeline.prose.folders import finish_bundle
from reference_agent.pipeline.prose.pages import PageReader, Visit
from reference_agent.pipeline.report import Report
from reference_agent.pipeline.run import Progress, Run
from reference_agent.pipeline.writing import transaction
from reference_agent.store.workspace import Workspace
from reference_agent.web.files import UNSUPPORTED, address_of, find_files, has_readable_type, read_file
from reference_agent.web.pages import Refused, Unreadable


async def ingest(paths: Sequence[Path], options: Arguments, commit: bool, progress: Progress) -> Report:
    web, model_options = options.crawl_policy(), options.model_options()
    bundle, encoding = Path(options.out), options.encoding
    found = find_files(paths, bundle)
    dictionaries = [file for file in found if is_dictionary_type(file)]
    files = [file for file in found if not is_dictionary_type(file)]
    model = None
    if web.seeds or any(map(has_readable_type, files)) or not dictionaries:
        if model_options.is_none:
            raise UsageError("Reading documents needs a model. Name one with --model, or only dictionaries.")
        model = Model(model_options)
    async with AsyncExitStack() as stack:
        if model:
            stack.push_async_callback(model.aclose)
        workspace = stack.enter_context(transaction(bundle, commit=commit))
        known = _knowledge(workspace)
        run = Run(workspace, known.catalog, None, model, model_options, options.force, progress=progress)
        run.profiles.update(known.profiles)
        workspace.settle_version()
        named = {path.resolve() for path in paths}
        read_dictionaries(run, dictionaries, named, encoding)
        if model:
            reader = PageReader(run, model)
            await reader.read(_visits(files, named, workspace, reader, encoding), len(files))
            await reader.crawl(web)
        else:
            for file in files:
                report = run.fail if file in named else run.notice
                report(address_of(file, bundle), f"Not read: {UNSUPPORTED}.")
        show_claims(run)
        await write_metrics(run)
        await finish_bundle(run)
    return run.closing_report()


def _visits(
    files: list[Path], named: set[Path], workspace: Workspace, reader: PageReader, encoding: str | None
) -> Iterator[Visit | None]:
    for file in files:
        address = address_of(file, workspace.bundle.root)
        is_reserved = file.name in RESERVED and not address.startswith("../")
        try:
            if is_reserved or (file.suffix == ".md" and address.removesuffix(".md") in workspace.concepts):
                raise Refused("it is part of the bundle")
            yield Visit(read_file(file, address, encoding))
        except Unreadable as error:
            reader.report_miss(address, error, fails=file in named or not isinstance(error, Refused))
            yield None


def _knowledge(workspace: Workspace) -> Knowledge:
    """The tables as the bundle describes them, with the figures that `enrich` last measured."""
    concepts = {
        name: document for name, document in workspace.concepts.items() if REMOVED_KEY not in document.fields
    }
    return BundleView(concepts, workspace.state).knowledge[0]
