package skep;

/**
 * What a worker opens with skep_java_handler_open(). It is made, asked and closed on one thread, whose context
 * class loader has the users' jars.
 */
interface Handler {
    /** What this throws fails the query, and no request follows. */
    Reply handle(Request request) throws Exception;

    /** Called when the worker has hung up, for whatever reason. */
    default void close() throws Exception {}
}
