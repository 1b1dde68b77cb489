-- The training workload: objects, closures, sorting, string building and patterns.
local Account = {}
Account.__index = Account
function Account.new(id) return setmetatable({id = id, balance = 0, log = {}}, Account) end
function Account:book(amount)
    self.balance = self.balance + amount
    self.log[#self.log + 1] = string.format("%d:%.2f", self.id, amount)
end

local function generator(state)
    return function(bound)
        state = (state * 1103515245 + 12345) % 2147483648
        return state // 256 % bound + 1
    end
end

local function fibonacci(n) return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2) end

local random, total = generator(1), 0
for _ = 1, 4 do
    local accounts, counts = {}, {}
    for id = 1, 2000 do accounts[id] = Account.new(id) end
    for _ = 1, 20000 do accounts[random(2000)]:book(random(1000) / 8 - 50) end
    table.sort(accounts, function(a, b) return a.balance < b.balance end)
    for _, account in ipairs(accounts) do
        for whole in table.concat(account.log, " "):gmatch(":(-?%d+)") do counts[whole] = (counts[whole] or 0) + 1 end
    end
    for key, count in pairs(counts) do total = total + #key * count end
    local sieve = {}
    for i = 2, 100000 do
        if not sieve[i] then
            for j = i * i, 100000, i do sieve[j] = true end
        end
    end
    total = total + fibonacci(25)
end
print(total)
