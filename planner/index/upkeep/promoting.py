"""Copy builds from one static index to another, with their bytes, records and yanks."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from planner.errors import Failure, InputError
from planner.index.adding import add
from planner.index.artifact import Artifact
from planner.index.outcomes import FileVerdict, PublishOptions
from planner.index.static import StaticIndex
from planner.index.upkeep.pins import checked_metadata, needed
from planner.index.upkeep.selection import Held, by_folder, folders_of, holdings, names_exactly, select_some
from planner.model.wording import counted
from planner.plan.select import Selection
from planner.remote.connections import in_parallel


def promote(
    source: StaticIndex,
    target: StaticIndex,
    names: Sequence[str],
    filters: Selection,
    options: PublishOptions,
    warn: Callable[[str], None],
) -> Iterator[FileVerdict]:
    if source.store.location == target.store.location:
        raise InputError(f"{source.store.location} is both the source and the destination; name two indexes")
    files = select_some(source, names, filters)
    removed = {folder: target.listing(folder).removed for folder in by_folder(files)}
    pruned = {
        file.key
        for file in files
        if (removal := removed[file.folder].get(file.entry.filename))
        if removal.state != "lost" and not names_exactly(names, file)
    }
    if pruned:
        files = [file for file in files if file.key not in pruned]
        warn(
            f"left out {counted(len(pruned), 'file')} that {target.store.location} has pruned, such as {min(pruned)}; "
            "to put one back, give its name or NAME==VERSION"
        )
    intact = in_parallel(partial(_is_intact, source), files)
    if damaged := [file for file, is_intact in zip(files, intact, strict=True) if not is_intact]:
        advice = "is lost or damaged; `plan index verify` tells more"
        raise Failure(*(f"{source.where(file.key)} {advice}" for file in damaged))
    for key, asker in _left_behind(source, target, files).items():
        warn(f"{asker.entry.filename} needs {key}, which is not selected and which {target.store.location} lacks")
    if files:
        yield from add(target, in_parallel(partial(_artifact, source), files), options)


def _is_intact(index: StaticIndex, file: Held) -> bool:
    """Its hash is checked as it is copied."""
    stored = index.store.stat(file.key)
    return stored is not None and stored.size == file.entry.size


def _artifact(index: StaticIndex, file: Held) -> Artifact:
    content, revision = partial(index.store.stream, file.key), partial(index.revision, file.key)
    return Artifact(index.where(file.key), content, file.folder, file.entry, checked_metadata(index, file), revision)


def _left_behind(source: StaticIndex, target: StaticIndex, files: list[Held]) -> dict[str, Held]:
    needs = needed(source, files, holdings(source, folders_of(source)))
    there = {file.key for file in holdings(target, sorted({key.rpartition("/")[0] for key in needs}))}
    return {key: asker for key, asker in needs.items() if key not in there}
