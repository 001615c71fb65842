package skep.spark;

import java.util.concurrent.Callable;

/** Throws checked exceptions through Scala's methods, which declare none but catch them by their class. */
interface Step {
    void take() throws Exception;

    static void run(Step step) {
        call(() -> {
            step.take();
            return null;
        });
    }

    static <T> T call(Callable<T> step) {
        try {
            return step.call();
        } catch (Exception failure) {
            throw Step.<RuntimeException>unchecked(failure);
        }
    }

    @SuppressWarnings("unchecked")
    private static <E extends Exception> E unchecked(Exception failure) throws E {
        throw(E) failure;
    }
}
