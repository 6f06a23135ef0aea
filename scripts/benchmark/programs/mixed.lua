-- Calls, strings, tables, closures and errors.
local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end

local sum = 0
for round = 1, 6000 do
  local words, byname = {}, {}
  for i = 1, 200 do words[i] = ("user%d@host%d"):format((i * 7919 + round) % 1000, i % 7) end
  table.sort(words)
  sum = sum + fib(15) + #table.concat(words, " "):gsub("(%w+)@(%w+)", "%2:%1")
  for i, word in ipairs(words) do byname[word] = function() return i end end
  for word, place in pairs(byname) do sum = sum + place() + #word end
  for i = 1, 30 do pcall(function() assert(i % 3 ~= 0) end) end
  for i = 1, 5000 do sum = (sum * 31 + i) % 1000003 end
end
print(sum)
