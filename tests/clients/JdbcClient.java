import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.hive.jdbc.HiveStatement;

/**
 * Drives Hive's JDBC driver for the tests, and prints what it sees as tab-separated rows.
 *
 * <p>Arguments: the URL, a line to print after each command, then the commands. A command is SQL, or "!verb
 * argument" with a verb from {@link #run}. A failure prints a row of "error", its class, number and SQLSTATE.
 */
public class JdbcClient {
    public static void main(String[] arguments) throws SQLException {
        try (Connection connection = DriverManager.getConnection(arguments[0], "tester", "")) {
            for (int i = 2; i < arguments.length; i++) {
                String[] command = (arguments[i].startsWith("!") ? arguments[i] : "!sql " + arguments[i]).split(" ", 2);
                try (Statement statement = connection.createStatement()) {
                    run(connection, statement, command[0], command[command.length - 1]);
                } catch (SQLException e) {
                    printRow("error", e.getClass().getSimpleName(), e.getErrorCode(), e.getSQLState());
                }
                System.out.println(arguments[1]);
            }
        }
    }

    static void run(Connection connection, Statement statement, String verb, String argument) throws SQLException {
        DatabaseMetaData catalog = connection.getMetaData();
        switch (verb) {
            case "!sql" -> {
                if (statement.execute(argument)) printRows(statement.getResultSet());
            }
            case "!update" -> printRow(statement.executeUpdate(argument));
            case "!describe" -> {
                ResultSetMetaData columns = statement.executeQuery(argument).getMetaData();
                for (int i = 1; i <= columns.getColumnCount(); i++)
                    printRow(columns.getColumnName(i), columns.getColumnTypeName(i), columns.getPrecision(i),
                        columns.getScale(i));
            }
            case "!prepared" -> {
                try (PreparedStatement prepared = connection.prepareStatement("SELECT ?, ? + 1")) {
                    prepared.setString(1, argument);
                    prepared.setInt(2, 41);
                    printRows(prepared.executeQuery());
                }
            }
            case "!rewind" -> {
                try (Statement scrolling =
                         connection.createStatement(ResultSet.TYPE_SCROLL_INSENSITIVE, ResultSet.CONCUR_READ_ONLY)) {
                    ResultSet rows = scrolling.executeQuery(argument);
                    printRows(rows);
                    rows.beforeFirst();
                    printRows(rows);
                }
            }
            case "!timeout" -> {
                statement.setQueryTimeout(1);
                statement.execute(argument);
            }
            case "!cancel" -> {
                CompletableFuture.delayedExecutor(1, TimeUnit.SECONDS).execute(() -> cancel(statement));
                statement.execute(argument);
            }
            case "!log" -> {
                statement.execute(argument);
                ((HiveStatement) statement).getQueryLog().forEach(System.out::println);
            }
            case "!product" -> printRow(catalog.getDatabaseProductName(), catalog.getDatabaseMajorVersion(),
                connection.isValid(5), connection.getSchema());
            case "!catalogs" -> printRows(catalog.getCatalogs());
            case "!schemas" -> printRows(catalog.getSchemas(null, argument));
            case "!tables" -> printRows(catalog.getTables(null, connection.getSchema(), argument, null));
            case "!views" -> printRows(catalog.getTables(null, connection.getSchema(), "%", new String[] {"VIEW"}));
            case "!columns" -> printRows(catalog.getColumns(null, connection.getSchema(), argument, "%"));
            case "!keys" -> printRows(catalog.getPrimaryKeys(null, connection.getSchema(), argument));
            case "!functions" -> printRows(catalog.getFunctions(null, null, argument));
            case "!tabletypes" -> printRows(catalog.getTableTypes());
            case "!types" -> printRows(catalog.getTypeInfo());
            default -> throw new IllegalArgumentException(verb);
        }
    }

    static void cancel(Statement statement) {
        try {
            statement.cancel();
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    static void printRows(ResultSet rows) throws SQLException {
        Object[] cells = new Object[rows.getMetaData().getColumnCount()];
        while (rows.next()) {
            for (int i = 0; i < cells.length; i++) cells[i] = rows.getString(i + 1);
            printRow(cells);
        }
    }

    static void printRow(Object... cells) {
        StringJoiner line = new StringJoiner("\t");
        for (Object cell : cells) line.add(cell == null ? "NULL" : cell.toString());
        System.out.println(line);
    }
}
