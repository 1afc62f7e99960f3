import random

from teamwire.coordinator.errors import InputError


def assert_same_or_refused(file, read, trials):
    """Whatever befalls `file`, `read` gives what it gave before, or an InputError."""
    whole, expected, chance, refusals = file.read_bytes(), read(), random.Random(0), 0
    for _ in range(trials):
        at = chance.randrange(len(whole))
        flipped = bytes([whole[at] ^ 1 << chance.randrange(8)]) + whole[at + 1 :]
        rests = [flipped, bytes(16) + whole[at + 16 :], whole[at + 1 :], b""]
        file.write_bytes(whole[:at] + chance.choices(rests, [12, 2, 1, 1])[0])
        try:
            assert read() == expected, f"misread after damage at byte {at}"
        except InputError:
            refusals += 1
    assert 0 < refusals < trials
