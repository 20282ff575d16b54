import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import tilescope.Block;
import tilescope.Tilescope;

/** What recording costs from Java, beside a JNI call that does nothing. */
@SuppressWarnings("try")
public final class Blocks {
    private static final int CALLS = 1000, ROUNDS = 1001;

    private static native void nothing();

    private static void empty() {
        for (int call = 0; call < CALLS; call++) {
            nothing();
        }
    }

    private static void blocks() {
        for (int call = 0; call < CALLS; call++) {
            try (Block block = Tilescope.block("physics")) {
                continue;
            }
        }
    }

    private static void counters() {
        for (int call = 0; call < CALLS; call++) {
            Tilescope.counter("particles", call);
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        System.load(arguments[0]);
        Tilescope.startIgnoringEnvironment("");
        String[] names = {"An empty JNI call", "A block, which is two calls", "A counter"};
        Runnable[] work = {Blocks::empty, Blocks::blocks, Blocks::counters};
        double[][] roundsNs = new double[work.length][ROUNDS];
        List<Integer> order = new ArrayList<>(Arrays.asList(0, 1, 2));
        // The first half is for the compiler.
        for (int round = 0; round < 2 * ROUNDS; round++) {
            Collections.shuffle(order);
            for (int which : order) {
                Thread.sleep(1);
                long startNs = System.nanoTime();
                work[which].run();
                roundsNs[which][round % ROUNDS] = (System.nanoTime() - startNs) / (double) CALLS;
            }
        }
        System.out.println("\n| From Java | Cost | In empty calls |\n|---|---|---|");
        for (int which = 0; which < work.length; which++) {
            double[] costsNs = roundsNs[which].clone(), ratios = new double[ROUNDS];
            Arrays.setAll(ratios, round -> costsNs[round] / roundsNs[0][round]);
            Arrays.sort(costsNs);
            Arrays.sort(ratios);
            System.out.printf("| %s | %.0f ns | %.1f (%.1f to %.1f) |%n", names[which], costsNs[ROUNDS / 2],
                    ratios[ROUNDS / 2], ratios[ROUNDS / 4], ratios[3 * ROUNDS / 4]);
        }
        if (Tilescope.figures().droppedEvents() > 0) {
            throw new AssertionError("a lost event is cheaper than a kept one");
        }
    }
}
