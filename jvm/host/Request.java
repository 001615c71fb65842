package skep;

import java.nio.ByteBuffer;

/** A message from the worker, laid out as jvm/wire.h says. Its columns last until the next one is read. */
final class Request {
    final String[] texts;
    final int rows;
    final Column[] columns;
    private final Connection connection;

    Request(ByteBuffer message, Connection connection) {
        this.connection = connection;
        texts = new String[message.getInt()];
        rows = message.getInt();
        columns = new Column[message.getInt()];
        for (int i = 0; i < texts.length; i++)
            texts[i] = Connection.readText(message);
        for (int i = 0; i < columns.length; i++)
            columns[i] = Column.read(Types.read(message), rows == 0 ? null : message);
    }

    /** Sends a question or a part of the answer, and waits for the worker. This request stays valid. */
    Request ask(Reply question) {
        connection.send(Failure.NONE, question);
        return connection.receiveAside();
    }
}
