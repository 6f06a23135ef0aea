# Calls, fields, arrays and regular expressions.
function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2) }

BEGIN {
    for (round = 1; round <= 6000; round++) {
        for (i = 1; i <= 200; i++) {
            $0 = sprintf("user%d host%d", (i * 7919 + round) % 1000, i % 7)
            hosts[$2] += gsub(/[0-9]/, "#", $1)
        }
        sum += fib(17)
    }
    print sum + hosts["host1"]
}
