from hypothesis import given
from hypothesis import strategies as st

from backstay_sandbox.output import fit_output

printed = st.lists(st.tuples(st.sampled_from(["stdout", "stderr"]), st.text()))


@given(printed, st.text(), st.integers(0, 100))
def test_output_fits_and_is_marked_truncated_exactly_when_it_was_cut(printed, traceback, limit):
    stdout = "".join(text for stream, text in printed if stream == "stdout")
    stderr = "".join(text for stream, text in printed if stream == "stderr") + traceback

    output = fit_output(printed, traceback, limit)

    assert len((output.stdout + output.stderr).encode()) <= limit
    assert stdout.startswith(output.stdout)
    assert output.truncated == (len((stdout + stderr).encode()) > limit)
    assert output.truncated or (output.stdout, output.stderr) == (stdout, stderr)
