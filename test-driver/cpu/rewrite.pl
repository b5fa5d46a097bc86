# perl rewrite.pl STUB < PREPROCESSED > C++
#
# Turns CUDA source that was preprocessed with prelude.h into C++, and appends the tables of its kernels and variables.
# STUB is the *.cudafe1.stub.c that `nvcc --keep` leaves, which pairs each mangled name with a C++ expression.
use strict;
use warnings;

undef $/;
open my $file, '<', $ARGV[0] or die "$ARGV[0]: $!\n";
my $stub = <$file>;
$_ = <STDIN>;

my $literal = qr/"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)'/;
# A launch becomes a plain call, which is never made.
s/(?:$literal|\boperator\s*<<)(*SKIP)(*FAIL)|<\s*<\s*<[^;]*?>\s*>\s*>(?=\s*\()//g;
s/(?<![(:,])(?<!, )\b__noinline__\b//g;

# Blocks run one at a time, so shared memory is static.
sub shared {
    my ($declaration) = @_;
    my $is_dynamic = $declaration =~ /\bextern\b/;
    $declaration =~ s/\b(?:extern|static|__shared__)\b//g;
    $declaration =~ s/(\w+)\s*(\[\s*\](?:\s*\[[^\]]*\])*)/(&$1)$2 = (decltype($1))::cpu::dynamic_shared/g
        if $is_dynamic;
    return "static $declaration";
}
s/((?:\b(?:extern|static|volatile|const|__attribute__\(\(aligned\([^;]*?\)\)\))\s+)*\b__shared__\b[^;]*;)/shared($1)/ge;
print;

# The stub writes some types by their mangled names.
sub expression {
    my ($text) = @_;
    $text =~ s/\b(_Z\w+)/`c++filt $1`/ge;
    $text =~ s/(?:_NV_ANON_NAMESPACE|\(anonymous namespace\)|\b_INTERNAL_\w+):://g;
    return $text;
}

my $export = 'extern "C" __attribute__((visibility("default"), externally_visible)) const';
print "$export ::cpu::Kernel test_driver_kernels[] = {\n";
while ($stub =~ /__cudaRegisterEntry\(\w+, ([^;]*), (\w+), [^,;]*;/g) {
    my ($function, $name) = ($1, $2);
    print '::cpu::Entry<', expression($function), ">::named(\"$name\"),\n";
}
print "{}};\n$export ::cpu::Variable test_driver_variables[] = {\n";
while ($stub =~ /__cudaRegisterVariable\(\w+, __shadow_var\((\w+),([^;]*)\), \d+, (\d+)UL/g) {
    my ($name, $variable, $size) = ($1, $2, $3);
    print "{\"$name\", &", expression($variable), ", $size},\n";
}
print "{}};\n";
