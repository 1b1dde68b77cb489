"""Every reader gives a sample's period where the recording has one, and 0 where it has none."""
import itertools

import perfdata as data
from perfdata import Event, Writer, record, words
from recordings import Reading, Sample, script
from support import Case, need, run
from test_spe import branch, copies

PERIODS = [1, 1, 1009, 1009, 1009, 250000, 99999999, 3000000000, 3000000000, 12345678901, 7]


def samples(frames=(), pid=4242):
    """Their addresses have no letters, and so look like decimal numbers."""
    return [Sample(((0x401158, 0x401150), (0x401185, 0x401140)), frames, pid, period=period, data=0x601000)
            for period in PERIODS]


class Periods(Case):
    def assert_periods(self, content, want, *words):
        path = self.write("recording", content)
        for way in [], ["portable", "chunk=100"]:
            reading = Reading(path, "periods", *way, *words)
            pairs = enumerate(itertools.zip_longest(reading.periods, want))
            self.assertEqual([(number, got, right) for number, (got, right) in pairs if got != right][:5], [])
            self.assertEqual(reading.stats["samples"], len(want))

    def test_every_choice_of_columns(self):
        commands = "", "              dd ", "    tmux: server ", "      12345678 x ", "     ksoftirqd/0 ", "a: b "
        ids = "", "{pid:5} ", "{pid:7} ", "{pid:5}/{pid:<5} ", "{pid:7}/{pid:<7} "
        others = "", "[003] ", "U     ", "[003] U        12.345678: "
        for frames, use in itertools.product([(), (0x401150, 0x401190)], [[], ["addresses"]]):
            texts, want = [], []
            for *before, period, event, pid in itertools.product(
                    commands, ids, others, ["", "{period:10} "], ["", "cycles:u: "], [7, 1234567]):
                if before[0] == "a: b " and not period:
                    continue
                texts.append(script(samples(frames, pid), "".join([*before, period, event])))
                want += PERIODS if period else [0] * len(PERIODS)
            with self.subTest(frames=frames, use=use):
                self.assert_periods(b"".join(texts), want, *use)

    def test_a_period_that_lost_the_space_after_it(self):
        items = samples((0x401150, 0x401190))[:7]
        text = script(items, "{period:10} ").replace(b" \n", b"\n")
        self.assert_periods(text, PERIODS[:7])
        self.assertEqual({seen.frames for seen in Reading(self.write("text", text)).samples}, {items[0].frames})

    def test_an_address_with_other_padding_is_no_period(self):
        lines = [f"{address:>{width}} 0x401158/0x401150/P/-/-/3\n"
                 for address in ("401150", "5555550750", "555555555750") for width in range(1, 18)]
        self.assert_periods("".join(lines), [0] * len(lines))

    def test_perf_data(self):
        without = data.USUAL & ~data.PERIOD
        for event, want in [(Event(), PERIODS), (Event(is_frequency=True), PERIODS),
                            (Event(fields=without, period=503), [503] * len(PERIODS)),
                            (Event(fields=without, is_frequency=True), [0] * len(PERIODS))]:
            writer = Writer(event._replace(fields=event.fields | data.ADDR))
            for use in [], ["addresses"], ["accesses"]:
                with self.subTest(event=event, use=use):
                    self.assert_periods(writer.file(writer.records(samples())), want, *use)

    def test_what_perf_prints(self):
        need("perf")
        for frames in (), (0x401150, 0x401190):
            writer = Writer(Event(fields=data.USUAL | data.ADDR | data.CALLCHAIN * bool(frames)))
            path = self.write("perf.data", writer.file(writer.records(samples(frames, pid=7))))
            for fields in ("+brstack", "+brstack,+misc", "period,ip,brstack", "pid,tid,period,addr,ip,sym,brstack",
                           "comm,period,event,ip,brstack", "pid,addr,ip,brstack", "tid,cpu,ip,brstack"):
                text = run("perf", "script", "-i", path, "-F", fields).stdout
                want = PERIODS if "period" in fields or "+" in fields else [0] * len(PERIODS)
                for use in [], ["addresses"]:
                    with self.subTest(fields, frames=frames, use=use):
                        self.assert_periods(text, want, *use)
            self.assert_periods(run("perf", "report", "-D", "-i", path).stdout, PERIODS, "accesses")

    def test_spe_has_the_interval_of_its_event(self):
        fields = data.IP | data.TID | data.IDENTIFIER
        for info, period, want in (words(4, 8, 1), 2048, 2048), (words(4, 2, 4, 8, 0), 512, 512), (words(4, 8), 1, 0):
            writer = Writer(Event("cycles", fields), Event("arm_spe_0//", fields, period=period, pmu=8))
            self.assert_periods(writer.file([record(70, info), *copies(3 * branch(0x400000, 0x400010))]), [want] * 3)
