package skep;

import org.apache.hadoop.hive.ql.exec.Description;

/** Answers exec/extension/java.c. The first request is a Call, and after "open" the rest go to its function. */
final class UserFunction implements Handler {
    /** A scalar, aggregate or table function that has accepted its arguments. */
    interface Bound extends Handler {
        String resultType();
    }

    private Bound function;

    @Override
    public Reply handle(Request request) throws Exception {
        if (request.texts[0].equals("close")) {
            close();
            return new Reply();
        }
        if (function != null)
            return function.handle(request);
        Call call = new Call(request);
        if (request.texts[0].equals("inspect")) {
            Description manual = call.annotation(Description.class);
            return new Reply(Integer.toString(call.shape.ordinal()), manual == null ? "" : manual.value(),
                             manual == null ? "" : manual.extended());
        }
        Bound bound = call.bind();
        if (call.isRun)
            function = bound;
        return new Reply(bound.resultType(), Boolean.toString(call.isVolatile()));
    }

    @Override
    public void close() throws Exception {
        Bound closing = function;
        function = null;
        if (closing != null)
            closing.close();
    }
}
