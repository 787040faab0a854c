// Spends two seconds, or as many as its argument says, in compiled code a few calls below main.
public class Work {
    static long leaf(long x) {
        for (int i = 0; i < 1000; i++)
            x = x * 6364136223846793005L + (x >>> 29);
        return x;
    }

    static long middle(long x) {
        for (int i = 0; i < 100; i++)
            x += leaf(x);
        return x;
    }

    public static void main(String[] arguments) {
        long seconds = arguments.length > 0 ? Long.parseLong(arguments[0]) : 2;
        long x = 1;
        for (long end = System.nanoTime() + seconds * 1_000_000_000L; System.nanoTime() < end;)
            x += middle(x);
        System.out.println(x);
    }
}
