"""How a tool or a stage refuses a model's call."""


class Rejected(Exception):
    """A call did not work. The message tells the model what it needs to put that right."""

    def __init__(self, problem: str, advice: str = "") -> None:
        """The `advice` is for the model alone, and stays out of a failure's reason."""
        super().__init__(problem)
        self.advice = advice
