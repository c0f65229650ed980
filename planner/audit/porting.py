"""What a file's build record says of its port."""

from collections.abc import Iterator

from planner.audit.report import Note
from planner.model.record import EARLIER_PORT, BuildRecord
from planner.steps.port.findings import PortFinding, summaries


def check_port(record: BuildRecord | None) -> Iterator[Note]:
    if record is None:
        return
    if record.porting.is_earlier:
        yield Note(EARLIER_PORT)
    for accepted in (True, False):
        found = [each for each in record.findings if each.accepted == accepted]
        kinds = summaries(PortFinding(each.id, each.file, each.line, not accepted, each.message) for each in found)
        yield from (Note(f"{'accepted' if accepted else 'ported'} [{kind}] {text}") for kind, text in kinds.items())
