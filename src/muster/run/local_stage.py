"""A stage that runs on the control node, such as a call to a cloud."""

from dataclasses import asdict

from muster.errors import MusterError
from muster.plan.model import LocalStage, ReplacedStep
from muster.run import calls
from muster.run.calls import Console
from muster.run.session import Session


def run_locally(session: Session, number: int, console: Console) -> bool:
    """False if the stage was called off."""
    run = session.load()
    name, stage = run.stages[number]
    if session.is_halted(name) or not isinstance(stage, LocalStage):
        return False
    cluster_run = run.clusters[name]
    try:
        notes = stage.function(
            calls.context(run.request, console, cluster_run.cluster, cluster_run.subject_state), **stage.arguments
        )
    except Exception as error:
        session.halt(
            name, str(error) if isinstance(error, MusterError) else f"{stage.function.__qualname__} broke: {error!r}"
        )
        raise
    said = [notes] if isinstance(notes, str) else list(notes or ())
    session.note("notes", str(number), [name, [note for note in said if isinstance(note, str)]])
    session.note("instead", str(number), [name, [asdict(note) for note in said if isinstance(note, ReplacedStep)]])
    return True
