# Calls, strings, hashes and regular expressions.
use strict;

sub fib { my $n = shift; $n < 2 ? $n : fib($n - 1) + fib($n - 2) }

my $sum = 0;
for my $round (1 .. 4000) {
    my @words = sort map { 'user' . ($_ * 7919 + $round) % 1000 . '@host' . $_ % 7 } 1 .. 200;
    my %hosts;
    /(\w+)@(\w+)/ and $hosts{$2} += length $1 for @words;
    $sum += fib(15) + keys(%hosts) + length(join(' ', @words) =~ s/(\w+)@(\w+)/$2:$1/gr);
}
print "$sum\n";
