"""Hypothesis helpers that mutate JSON documents and file contents."""

import os
from copy import deepcopy

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

EXAMPLE_MULTIPLIER = int(os.environ.get("RASKOLL_PATIENCE", 1))  # multiplies the number of examples


def configure_hypothesis(example_count):
    return settings(
        max_examples=example_count * EXAMPLE_MULTIPLIER,
        deadline=None,
        derandomize=True,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


ARBITRARY_JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.sampled_from([-129, -1, 127, 128, 256, 2**15, 2**31, 2**63, 2**64])
    | st.floats()
    | st.text(max_size=4),
    lambda child_strategy: st.lists(child_strategy, max_size=3) | st.dictionaries(st.text(max_size=4), child_strategy),
    max_leaves=4,
)


def iterate_entries(document):
    """Yield each `(container, key)` of a JSON document, at every depth."""
    keys = document if isinstance(document, dict) else range(len(document))
    for key in keys:
        yield document, key
        if isinstance(document[key], dict | list):
            yield from iterate_entries(document[key])


def mutate_json(data_strategy, document, donor_documents):
    """Return `document` with 1 to 3 mutations, most of which keep the type: a small offset, or a donor's value."""
    document = deepcopy(document)
    for _ in range(data_strategy.draw(st.integers(1, 3))):
        if not document:
            break
        container, key = data_strategy.draw(st.sampled_from(list(iterate_entries(document))))
        current_value = container[key]
        mutation = data_strategy.draw(st.sampled_from(["nudge", "nudge", "borrow", "borrow", "drop", "junk"]))
        if mutation == "drop":
            del container[key]
        elif mutation == "junk":
            container[key] = data_strategy.draw(ARBITRARY_JSON)
        elif mutation == "nudge" and isinstance(current_value, bool):
            container[key] = not current_value
        elif mutation == "nudge" and isinstance(current_value, int):
            container[key] += data_strategy.draw(st.integers(-3, 3))
        elif mutation == "nudge" and isinstance(current_value, float):
            container[key] += data_strategy.draw(st.sampled_from([-3, -0.5, -0.01, 0.01, 0.5, 3]))
        else:
            donor_document = data_strategy.draw(st.sampled_from(donor_documents))
            donor_values = [
                donor_container[donor_key]
                for donor_container, donor_key in iterate_entries(donor_document)
                if donor_key == key
            ]
            container[key] = deepcopy(data_strategy.draw(st.sampled_from(donor_values or [None])))
    return document


def corrupt_bytes(data_strategy, file_bytes):
    """Return `file_bytes` truncated, or with 1 to 3 bytes changed."""
    if data_strategy.draw(st.integers(0, 4)) == 0:
        return file_bytes[: data_strategy.draw(st.integers(0, len(file_bytes) - 1))]
    file_bytes = bytearray(file_bytes)
    # Headers and directories lie at the ends.
    offsets = st.integers(0, len(file_bytes) - 1) | st.integers(-400, 200)
    for offset in data_strategy.draw(st.lists(offsets, min_size=1, max_size=3)):
        file_bytes[offset % len(file_bytes)] = data_strategy.draw(st.integers(0, 255))
    return bytes(file_bytes)
