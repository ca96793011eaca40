# Ends a test at its first failure, which is all that a mutant needs.
package FirstFailure;

use strict;
use warnings;

use Test2::API qw(test2_add_callback_context_release);

my $has_failed;
test2_add_callback_context_release(
    sub {
        my ($context) = @_;
        exit 1 if $context->hub->failed && !$has_failed++;
    });

1;
