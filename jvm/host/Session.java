package skep;

import java.time.DateTimeException;
import java.time.Instant;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;

/** The statement that this thread's handler works for. */
record Session(ZoneId zone, String user, String database, Instant start, ClassLoader loader) {
    private static final ThreadLocal<Session> CURRENT = new InheritableThreadLocal<>();

    static void begin(String zone, String user, String database, long startMicros, ClassLoader loader) {
        Thread.currentThread().setContextClassLoader(loader);
        CURRENT.set(new Session(zoneOf(zone), user, database, Instant.EPOCH.plus(startMicros, ChronoUnit.MICROS), loader));
    }

    static Session current() {
        return CURRENT.get();
    }

    /** The machine's own zone may have no name but its file's. */
    private static ZoneId zoneOf(String name) {
        try {
            return ZoneId.of(name);
        } catch (DateTimeException e) {
            return ZoneId.systemDefault();
        }
    }
}
