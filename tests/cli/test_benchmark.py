"""The arithmetic behind the benchmark's serial share and its predictions."""
import sys

from support import TESTS, Case

sys.path.append(str(TESTS / "bench"))
from timing import Scaling  # noqa: E402


class Predictions(Case):
    def test_a_known_job_is_recovered_from_any_thread_count(self):
        for threads in 2, 3, 16:
            phases = {"serial": (1, 1), "parallel": (12 / threads, 12), "mixed": (1 + 6 / threads, 7)}
            scaling = Scaling.of(phases, threads)
            self.assertAlmostEqual(scaling.serial_share, 0.1)
            self.assertAlmostEqual(scaling.predicted_seconds(1), 20)
            self.assertAlmostEqual(scaling.predicted_seconds(64), 2 + 18 / 64)

    def test_waiting_counts_as_serial(self):
        self.assertEqual(Scaling.of({"disk": (3, 1)}, 2), Scaling(3, 0))
