// Spends two seconds, or as many as its argument says, in compiled code below main. Values that
// live across a call make the compiler use the frame pointer's register for them.
public class Work {
    static long descend(long x, int depth) {
        if (depth == 0)
            return x * 6364136223846793005L + (x >>> 29);
        long left = descend(x, depth - 1);
        return left + (x ^ descend(left, depth - 1));
    }

    public static void main(String[] arguments) {
        long seconds = arguments.length > 0 ? Long.parseLong(arguments[0]) : 2;
        long x = 1;
        for (long end = System.nanoTime() + seconds * 1_000_000_000L; System.nanoTime() < end;)
            x += descend(x, 16);
        System.out.println(x);
    }
}
