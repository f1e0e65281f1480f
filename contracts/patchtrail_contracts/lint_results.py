"""What a project's own lint, format and type checks say of a patch."""

from patchtrail_contracts.base import Value


class Complaint(Value):
    message: str
    path: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line) if part)
        return f"{place}: {self.message}" if place else self.message


class LintResult(Value):
    name: str
    command: str
    #: The complaints that the base does not have.
    new: tuple[Complaint, ...] = ()
    #: Why the check could not run, if it could not.
    not_run: str | None = None
    #: A person set this check, and it could not start or finish, so there is no verdict without it.
    is_missed: bool = False

    def __str__(self) -> str:
        if self.not_run and not self.new:
            return f"{self.name} was not run: {self.not_run}"
        count = len(self.new)
        return f"{self.name}: {count or 'no'} new complaint{'s' * (count != 1)}"
