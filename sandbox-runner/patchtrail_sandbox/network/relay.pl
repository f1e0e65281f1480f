# What relay.py does, for images with no Python. Every Debian and Ubuntu image has this much of Perl.
use strict;
use IO::Select;
use IO::Socket::INET;
use IO::Socket::UNIX;

sub copy {
    my ($source, $target) = @_;
    while (sysread $source, my $chunk, 1 << 18) { print $target $chunk or last }
    shutdown $target, 1;
}

my ($listeners, %paths) = IO::Select->new;
for my $path (@ARGV) {
    my ($port) = $path =~ /(\d+)$/;
    IO::Socket::UNIX->new($path) or exit 1;
    $listeners->add(IO::Socket::INET->new(LocalAddr => "127.0.0.1:$port", Listen => 1024) or exit 1);
    $paths{$port} = $path;
}
exit if fork;
@SIG{qw(CHLD PIPE)} = qw(IGNORE IGNORE);
while (1) {
    for my $listener ($listeners->can_read) {
        my $client = $listener->accept or next;
        next if fork;
        my $server = IO::Socket::UNIX->new($paths{ $listener->sockport }) or exit;
        fork ? copy($client, $server) : copy($server, $client);
        exit;
    }
}
