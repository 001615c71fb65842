package skep;

import java.lang.reflect.InvocationTargetException;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.hive.ql.exec.UDFArgumentException;
import org.apache.hadoop.hive.ql.exec.UDFArgumentLengthException;
import org.apache.hadoop.hive.ql.exec.UDFArgumentTypeException;
import org.apache.hadoop.hive.ql.parse.SemanticException;

/** An error of our own, whose message says it all; and the telling of any other to the worker. */
final class Failure extends RuntimeException {
    /** As in jvm/handler.c. */
    static final int NONE = 0, THROWN = 1, ARGUMENTS = 2, ARGUMENT_COUNT = 3, ARGUMENT_TYPE = 4, NO_MEMORY = 5;
    private static final int MAX_CAUSES = 8, MAX_MESSAGE_CHARS = 2000;

    Failure(String message) {
        super(message);
    }

    static void report(Throwable thrown, Connection connection) {
        try {
            List<Throwable> causes = causesOf(thrown);
            if (Session.current() != null && causes.stream().anyMatch(LinkageError.class::isInstance))
                Loaders.forget(Session.current().loader());
            if (causes.stream().anyMatch(OutOfMemoryError.class::isInstance))
                connection.sendStatus(NO_MEMORY);
            else if (!(thrown instanceof Connection.Closed))
                connection.send(statusOf(causes.get(0)), new Reply(describe(causes)));
        } catch (OutOfMemoryError e) {
            connection.sendStatus(NO_MEMORY);
        }
    }

    /** Without the wrappers that lie around a call by reflection, which only repeat what it threw. */
    private static List<Throwable> causesOf(Throwable thrown) {
        List<Throwable> causes = new ArrayList<>();
        for (int i = 0; thrown != null && i < MAX_CAUSES; i++, thrown = thrown.getCause()) {
            if (thrown instanceof InvocationTargetException && thrown.getCause() != null)
                causes.clear();
            else
                causes.add(thrown);
        }
        return causes.isEmpty() ? List.of(thrown) : causes;
    }

    private static int statusOf(Throwable thrown) {
        if (thrown instanceof UDFArgumentLengthException)
            return ARGUMENT_COUNT;
        if (thrown instanceof UDFArgumentTypeException)
            return ARGUMENT_TYPE;
        return thrown instanceof UDFArgumentException ? ARGUMENTS : THROWN;
    }

    private static String describe(List<Throwable> causes) {
        Throwable first = causes.get(0);
        if ((first instanceof Failure || first instanceof SemanticException) && causes.size() == 1)
            return shorten(String.valueOf(first.getMessage()));
        StringBuilder text = new StringBuilder();
        for (Throwable cause : causes)
            if (text.indexOf(cause.toString()) < 0)
                text.append(text.isEmpty() ? "" : "; caused by ").append(shorten(cause.toString()));
        for (StackTraceElement frame : causes.get(causes.size() - 1).getStackTrace())
            if (frame.getModuleName() == null)
                return text + " (at " + frame + ")";
        return text.toString();
    }

    private static String shorten(String message) {
        return message.length() <= MAX_MESSAGE_CHARS ? message : message.substring(0, MAX_MESSAGE_CHARS) + "...";
    }
}
