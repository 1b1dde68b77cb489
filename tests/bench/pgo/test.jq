# The timed workload, on the lines of a log: reducing, recursing, and formatting strings.
(reduce .[] as $line ({}; .[$line.path] += $line.bytes) | to_entries | max_by(.value)),
(.[:1500] | [.. | numbers] | add),
(.[] | select(.status >= 400 and (.path | startswith("/api"))) | "\(.time) \(.user.agent) \(.hops | join(","))"),
(.[:500] | [paths] | length)
