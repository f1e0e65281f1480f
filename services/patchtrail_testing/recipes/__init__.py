"""Detects how a project is set up and built. A new ecosystem is a class here and a line in ECOSYSTEMS."""

from collections.abc import Iterable, Sequence

from patchtrail_contracts.sandbox import Recipe
from patchtrail_testing.project_files import ProjectFiles
from patchtrail_testing.recipes.compiled import Cargo, Go, Gradle, Maven
from patchtrail_testing.recipes.ecosystem import Ecosystem
from patchtrail_testing.recipes.javascript import JavaScript
from patchtrail_testing.recipes.python import Python
from patchtrail_testing.runners import Runner

__all__ = ["ECOSYSTEMS", "Ecosystem", "projects_of", "recipe_of"]

ECOSYSTEMS: tuple[type[Ecosystem], ...] = (Python, JavaScript, Go, Cargo, Maven, Gradle)
_PACKAGE_MANAGERS = ("npm", "npx", "pnpm", "yarn", "bun")


def projects_of(files: ProjectFiles, suites: Iterable[Runner]) -> list[Ecosystem]:
    """The projects that these test commands run in. An unknown command may need any that is in its folder."""
    commands: dict[tuple[type[Ecosystem], str], list[str]] = {}
    for runner in suites:
        kinds = [kind for kind in ECOSYSTEMS if runner.name in kind.runners]
        if not kinds and runner.command.rpartition("&& ")[2].startswith(_PACKAGE_MANAGERS):
            kinds = [JavaScript]
        for kind in kinds or ECOSYSTEMS:
            # Even with no manifest, pytest has to come from somewhere.
            if folder := kind.root_of(files, runner.call.folder) or ("." if runner.name == "pytest" else None):
                commands.setdefault((kind, folder), []).append(runner.command)
    return [kind(files, folder, "\n".join(its_commands)) for (kind, folder), its_commands in commands.items()]


def recipe_of(projects: Sequence[Ecosystem], *, strict: bool = True) -> Recipe:
    setups = [project.in_folder(project.setup(strict)) for project in projects]
    if not strict:
        # One project that cannot be installed should not keep the others from being tested.
        setups[1:] = [f"{{ {setup} || true; }}" for setup in setups[1:]]
    builds = [project.in_folder(build) for project in projects if (build := project.build(strict))]
    return Recipe(" && ".join(setups) or None, " && ".join(builds) or None)
