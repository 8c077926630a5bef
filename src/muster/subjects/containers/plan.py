"""Named images, and a package of Apptainer that lies beside config.yml."""

import posixpath
from collections.abc import Iterator, Sequence

from muster.config.problems import suggestion
from muster.plan import operations
from muster.plan.context import PlanContext
from muster.plan.drift import drift, leftovers
from muster.plan.hosts import merge_steps
from muster.plan.model import HostTask, OnController, OnHosts, Pending, Phase, Plan, Step, Work
from muster.plan.options import Option
from muster.plan.planner import Planner
from muster.plan.transition import Transition
from muster.plan.uploads import Upload, upload
from muster.render.resources import Command, RoleState
from muster.subjects.containers import builds
from muster.subjects.containers.builds import built_versions
from muster.subjects.containers.config import Containers, containers_of
from muster.subjects.containers.install import package_to_send
from muster.subjects.containers.local_files import describe
from muster.subjects.containers.resources import IMAGE_HELPER
from muster.subjects.containers.versions import Version, Versions, pinned, protocol, queries, versions

ROLE = "container_images"
_TAGS = ("apptainer", "hosts")
_LINK = 'ls "$1" && ln -sfn ".versions/${1##*/}" "$2"'
_PULL = f'test -e "$1" || "$3" pull "$4" "$5" "$1" && {_LINK}'
# On a shared folder another host may have been first.
_REMOVE = 'if [ "$1" -ef "$2" ]; then rm -f "$2"; fi; rm -f "$1" "$1.packages"; true'


def _file(containers: Containers, version: Version) -> str:
    return f"{containers.image_dir}/.versions/{version.image.name}@{version.id}.sif"


def _command(containers: Containers, version: Version, pulls: bool) -> Command:
    file, link = _file(containers, version), f"{containers.image_dir}/{version.image.name}.sif"
    pull = "sh", "-c", _PULL, "sh", file, link, IMAGE_HELPER, pinned(version), protocol(containers, version.image)
    return Command(
        f"provide {link} ({version.id})",
        check=("test", file, "-ef", link),
        run=pull if pulls and not version.image.is_local else ("sh", "-c", _LINK, "sh", file, link),
        undo=("sh", "-c", _REMOVE, "sh", file, link),
    )


def _state(containers: Containers | None, wanted: Sequence[Version], pulls: bool) -> RoleState:
    return RoleState(commands=tuple(_command(containers, version, pulls) for version in wanted if containers))


def _upload(context: PlanContext, containers: Containers, version: Version) -> Upload:
    path, local = _file(containers, version), context.facts.observations["containers"]
    if version.image.is_local:
        return Upload(path, local["files"][version.image.source]["path"])
    cluster = context.cluster
    return Upload(path, f"{local['relay']}/{cluster.name}-{posixpath.basename(path)}", cluster.controller)


def _provide(context: PlanContext, containers: Containers, wanted: Sequence[Version], pulls: bool) -> Iterator[Work]:
    """For the controller if `pulls`, else for the other hosts."""
    state = _state(containers, wanted, pulls)
    by_name = {command.name: version for command, version in zip(state.commands, wanted, strict=True)}
    steps: list[tuple[Step, list[str]]] = []
    files: dict[str, tuple[Upload, ...]] = {}
    for hosts in context.host_classes:
        if (hosts.host.name == context.cluster.controller) == pulls and (found := drift(ROLE, state, hosts.view)):
            lacking = [by_name[step.target] for step in found if step.target in by_name]
            copied = [version for version in lacking if version.image.is_local or not pulls]
            files |= dict.fromkeys(hosts.names, tuple(_upload(context, containers, version) for version in copied))
            for version in lacking:
                own = "pull-image" if version.image.source.startswith("docker:") else "place-image"
                action = "copy-image" if version in copied else own
                steps.append((Step(action, version.image.name, f"{version.image.source} is {version.id}"), hosts.names))
    if steps:
        stages = *upload(files), OnHosts(ROLE, dict.fromkeys(files, HostTask(state)))
        yield Work(Phase.IMAGES, merge_steps(steps), stages, _TAGS)


def _retire(context: PlanContext, containers: Containers | None, found: Versions) -> Plan:
    """An old version goes once the jobs that saw it have ended: on a shared folder they would lose it."""
    steps: list[tuple[Step, list[str]]] = []
    tasks: dict[str, HostTask] = {}
    for hosts in context.host_classes:
        state = _state(containers, found.known, hosts.host.name == context.cluster.controller)
        if old := leftovers(ROLE, state, hosts.view):
            names = (step.target.removeprefix("provide ") for step in old)
            steps += [
                (Step("remove-image", name, "is replaced or undeclared", removes=True), hosts.names) for name in names
            ]
            tasks |= dict.fromkeys(hosts.names, HostTask(state, {"prune": True}))
    if not tasks or not context.live or found.faults or found.unknown:
        return Plan()
    targets = sorted({step.target for step, _ in steps})
    jobs = {job.id.partition("_")[0] for job in context.live.jobs}
    noted = context.state.subject_state.get(ROLE) or {}
    if jobs and not set(targets) <= set(noted.get("images", ())):
        step = Step("retire-image", ", ".join(targets), "stays until today's jobs have ended", removes=True)
        note = operations.remember(ROLE, {"images": targets, "jobs": sorted(jobs)})
        return Plan(work=(Work(Phase.IMAGES, (step,), (OnController((note,)),), _TAGS),))
    if waiting := tuple(sorted(jobs.intersection(noted.get("jobs", ())))):
        return Plan(pending=tuple(Pending(target, waiting, "older jobs may be using it") for target in targets))
    forget = [OnController((operations.remember(ROLE, None),))] if noted else []
    return Plan(work=(Work(Phase.IMAGES, merge_steps(steps), (OnHosts(ROLE, tasks), *forget), _TAGS),))


def _send_package(context: PlanContext, file: str) -> Iterator[Work]:
    (item,) = (Upload(*paths) for paths in package_to_send(context.cluster, context.facts).items())
    names = [
        name
        for hosts in context.host_classes
        if not hosts.view.reply["checks"].get(hosts.states["apptainer"].commands[0].name)
        for name in hosts.names
    ]
    step = Step("copy-file", item.path, f"Apptainer is installed from {file}", tuple(names))
    if names and not any(done.target == step.target for done in context.done):
        yield Work(Phase.FOUNDATION, (step,), tuple(upload(dict.fromkeys(names, (item,)))), _TAGS)


def _unknown_requests(context: PlanContext, containers: Containers) -> Iterator[str]:
    names = ["all", *(image.name for image in containers.images if not image.is_local)]
    for name in context.options.names("pull"):
        if name not in names:
            yield f"there is no image {name} to pull; {suggestion(name, names, 'name one of ' + ', '.join(names))}"


def _plan(context: PlanContext, transition: Transition) -> Plan:
    containers = containers_of(context.cluster)
    if containers is None:
        return _retire(context, None, Versions())
    found = versions(context, containers)
    found.known += built_versions(context)
    sending = tuple(_send_package(context, containers.install.file)) if containers.install.file else ()
    first = tuple(_provide(context, containers, found.known, pulls=True))
    others = tuple(_provide(context, containers, found.known, pulls=False))
    coming = tuple(Step("pull-image", image.name, f"from {image.source}") for image in found.unknown)
    forecast = [Work(Phase.IMAGES, coming, (), _TAGS)] if coming else []
    retiring = Plan() if first or others else _retire(context, containers, found)
    return Plan(
        work=(*sending, *first, *others, *forecast, *retiring.work),
        pending=retiring.pending,
        faults=tuple(found.faults),
        notes=(*found.notes, *_unknown_requests(context, containers)),
    )


PLANNER = Planner(
    "containers",
    _plan,
    lambda cluster: {**queries(cluster), **builds.queries(cluster)},
    observe=lambda context: describe(context) if containers_of(context.cluster) else None,
    options=(Option("pull"),),
)
