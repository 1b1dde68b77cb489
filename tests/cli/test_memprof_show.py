import re

import yaml
from heap_support import FLAGS, FULL, HEADER, HeapCase, canon, instrument, record, with_word
from support import PROFDATA, profgen, run


def show(*words):
    return profgen("memprof", "show", *words).stdout


class Show(HeapCase):
    def setUp(self):
        super().setUp()
        self.binary = f"--profiled-binary={instrument('small.cpp')}"
        self.raw = record(instrument("small.cpp"))

    def test_raw(self):
        text = show(self.raw, self.binary)
        shown = yaml.safe_load(text)
        self.assertEqual(shown["Summary"]["AllocationRecords"], 9)
        self.assertEqual(shown["Summary"]["Functions"], len(shown["HeapProfileRecords"]))
        self.assertEqual(shown["Summary"]["Segments"], len(shown["Segments"]))
        self.assertIn(shown["Segments"][0]["BuildId"], run("readelf", "-n", instrument("small.cpp")).stdout)
        [grab] = [function for function in shown["HeapProfileRecords"] if function["Name"] == "_ZL4grabm"]
        self.assertEqual(sorted(site["MemInfoBlock"]["TotalSize"] for site in grab["AllocSites"]), [4096, 128000])
        self.assertIn('- { Function: 0xe69a35f57dcdbe11, Name: "_ZL4grabm", LineOffset: 0, Column: 38, '
                      "IsInlineFrame: true }\n", text)
        self.assertRegex(text, r"MaxLifetime: \d+  # ms\n")

    def test_an_unknown_cpu(self):
        data = self.raw.read_bytes()
        records, stacks = HEADER.unpack_from(data)[4:]
        for cpus in range(records + 16 + 68, stacks, 152):
            data = with_word(data, cpus, 2 ** 64 - 1)
        text = show(self.write("raw", data), self.binary)
        self.assertIn("AllocCpuId: unknown\n          DeallocCpuId: unknown\n", text)
        self.assertNotIn("4294967295", text)

    def test_indexed_has_its_own_fields_and_names_from_a_binary(self):
        indexed = self.merge(self.raw, self.binary)
        self.assertNotIn("Name:", show(indexed))
        self.assertNotIn("MinSize", show(indexed))
        frames = re.compile(r".*Function: .*")
        self.assertEqual(frames.findall(show(indexed, self.binary)), frames.findall(show(self.raw, self.binary)))

    def test_histograms_equal_the_peers_and_add_up(self):
        for clang in 19, 22:
            binary = instrument(flags=f"{FLAGS} -mllvm -memprof-histogram -mllvm -memprof-use-callbacks", clang=clang)
            raw, flag = record(binary, "40"), f"--profiled-binary={binary}"
            theirs = [[int(count) for count in line.split()] for line in
                      re.findall(r"AccessHistogramValues:(.*)", run(PROFDATA, "show", "--memory", raw, flag).stdout)]
            busiest = max(theirs, key=sum)
            self.assertGreater(max(busiest), 4096)
            self.assertCountEqual(map(yaml.safe_load, re.findall(r"AccessHistogram: (.*)", show(raw, flag))), theirs)
            self.assertIn(f"[ {', '.join(str(2 * count) for count in busiest)} ]", show(raw, raw, flag))

    def test_function(self):
        indexed = self.merge(self.raw, self.binary)
        for words in ((self.raw, self.binary, "--function=grab(unsigned"), (indexed, "--function=_ZL4grabm"),
                      (indexed, "--function=0xe69a35f57dcdbe11")):
            self.assertEqual(re.findall(r"- GUID: (.*)", show(*words)), ["0xe69a35f57dcdbe11"])
        self.assert_refused(["memprof", "show", indexed, "--function=grab"], "no function", "--profiled-binary")

    def test_top(self):
        largest, coldest = [table.splitlines()[2:] for table in show(self.raw, self.binary, "--top=2").split("\n\n")]
        self.assertEqual([row.split()[:2] for row in largest], [["128000", "1000"], ["4096", "1"]])
        self.assertIn("make_buffer(unsigned long)+0:47 <- scratch_work()+3:15 <- main+5:14", largest[0])
        self.assertEqual([row.split()[3] for row in coldest], ["0.00", "0.00"])
        self.assertGreater(float(coldest[1].split()[2]), 1000)
        self.assertEqual(show(self.raw, self.binary, "--top=9", "--function=open_archive").count("main"), 2)

    def test_llvm_reads_the_yaml_back(self):
        for schema in (), (FULL,):
            indexed = self.merge(self.raw, self.binary, *schema)
            printed = self.write("yaml", show(indexed, "--yaml"))
            self.assert_same(canon(self.peer_merge(printed, *schema)), canon(indexed))
