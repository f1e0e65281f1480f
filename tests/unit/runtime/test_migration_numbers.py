from patchtrail_ledger.server.migrate import MIGRATIONS


def test_each_migration_has_a_number_of_its_own():
    """Of two files with one number, only one would be applied."""
    numbers = sorted(int(path.name.partition("_")[0]) for path in MIGRATIONS.glob("*.sql"))
    assert numbers == list(range(1, len(numbers) + 1))
