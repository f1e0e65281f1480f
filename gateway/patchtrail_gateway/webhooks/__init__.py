"""Acts on a forge's webhooks: starts, answers and cancels runs, and follows up on pull requests."""
