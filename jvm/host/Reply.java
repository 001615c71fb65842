package skep;

/** A message to the worker. Sending it empties its builders. */
final class Reply {
    final String[] texts;
    int rows;
    ColumnBuilder[] columns = {};

    Reply(String... texts) {
        this.texts = texts;
    }

    /** Each builder must hold that many. */
    Reply withRows(int rows, ColumnBuilder... columns) {
        this.rows = rows;
        this.columns = columns;
        return this;
    }
}
