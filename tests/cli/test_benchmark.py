"""The arithmetic behind the benchmark's serial share, its predictions and its comparison with instrumented PGO."""
import random
import sys

from support import TESTS, Case

sys.path.append(str(TESTS / "bench"))
from pgo_statistics import geometric_mean, share_of_saving, speed  # noqa: E402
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


class Speeds(Case):
    def test_drift_and_a_disturbed_round_do_not_count(self):
        estimate = speed([2, 4, 6, 8, 10], [1, 2, 300, 4, 5], "seed")
        self.assertEqual(estimate.value, 2)

    def test_the_mean_of_programs_is_geometric_and_has_a_narrower_interval(self):
        draw = random.Random(1)
        ratios = [1.25, 0.8] * 4
        estimates = [speed([ratio * draw.gauss(1, 0.03) for _ in range(30)], [1] * 30, str(program))
                     for program, ratio in enumerate(ratios)]
        low, high = geometric_mean(estimates).interval
        self.assertTrue(0.99 < low < 1 < high < 1.01, (low, high))
        widths = [each.interval[1] / each.interval[0] for each in estimates]
        self.assertLess(high / low, min(widths))

    def test_the_share_of_a_saving(self):
        self.assertAlmostEqual(share_of_saving([(100, 80, 60)]), 0.5)
        self.assertAlmostEqual(share_of_saving([(100, 125, 50), (1000, 800, 500)]), 0)
        self.assertIsNone(share_of_saving([(100, 90, 100)]))
