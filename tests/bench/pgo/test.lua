-- The timed workload: a tokenizer, a tree of words, a priority queue and a product of matrices.
local function insert(tree, word)
    if not tree then return {word = word, count = 1} end
    if word == tree.word then tree.count = tree.count + 1
    elseif word < tree.word then tree.left = insert(tree.left, word)
    else tree.right = insert(tree.right, word) end
    return tree
end

local function push(heap, value)
    local at = #heap + 1
    while at > 1 and heap[at // 2] > value do heap[at], at = heap[at // 2], at // 2 end
    heap[at] = value
end

local function collect(tree, heap)
    if tree then
        collect(tree.left, heap)
        push(heap, tree.count * #tree.word)
        collect(tree.right, heap)
    end
    return heap
end

local parts, tree = {}, nil
for i = 1, 50000 do parts[i] = ("w%x"):format(i * 7919 % 4999) .. (i % 7 == 0 and ", " or " ") end
for word in table.concat(parts):gmatch("%w+") do tree = insert(tree, word:upper()) end

local size, a, sum = 120, {}, 0
for i = 1, size do
    a[i] = {}
    for j = 1, size do a[i][j] = (i * j % 11) / 3 end
end
for i = 1, size do
    for j = 1, size do
        for k = 1, size do sum = sum + a[i][k] * a[k][j] end
    end
end
print(collect(tree, {})[1], math.floor(sum))
