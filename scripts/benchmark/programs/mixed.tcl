# Calls, lists, dictionaries and regular expressions.
proc fib {n} { expr {$n < 2 ? $n : [fib [expr {$n - 1}]] + [fib [expr {$n - 2}]]} }

proc work {round} {
    for {set i 0} {$i < 200} {incr i} {
        lappend words "user[expr {($i * 7919 + $round) % 1000}]@host[expr {$i % 7}]"
    }
    foreach word [lsort $words] {
        regexp {(\w+)@(\w+)} $word -> user host
        dict incr hosts $host [string length $user]
    }
    expr {[fib 15] + [dict size $hosts]}
}

for {set round 0} {$round < 1200} {incr round} { incr sum [work $round] }
puts $sum
