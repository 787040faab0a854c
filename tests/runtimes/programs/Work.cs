// Spends a second in compiled C#.
var clock = System.Diagnostics.Stopwatch.StartNew();
ulong x = 1;
while (clock.ElapsedMilliseconds < 1500)
    x += Leaf(x);
System.Console.WriteLine(x);

static ulong Leaf(ulong x)
{
    for (int i = 0; i < 100000; i++)
        x = x * 6364136223846793005 + (x >> 29);
    return x;
}
