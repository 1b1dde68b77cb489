# The training workload, on orders: selecting, grouping, sorting, and rewriting objects.
(map(select(.paid) | {customer: .customer.name, total: (.items | map(.price * .count) | add // 0)})
 | group_by(.customer) | map({key: .[0].customer, value: (map(.total) | add | floor)}) | from_entries),
(map(.items[].sku | split("-") | .[1] | tonumber) | unique | length),
(.[:400] | map(.customer |= with_entries(.key |= ascii_upcase) | del(.note)) | sort_by(.id) | tojson | length)
