import java.io.ByteArrayInputStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.Date;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.sql.Types;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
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
    public static void main(String[] arguments) throws Exception {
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

    static void run(Connection connection, Statement statement, String verb, String argument) throws Exception {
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
            case "!objects" -> printObjects(statement.executeQuery(argument));
            case "!bind" -> {
                try (PreparedStatement prepared = connection.prepareStatement(argument)) {
                    bindEveryType(prepared);
                    if (prepared.execute()) printObjects(prepared.getResultSet());
                }
            }
            case "!limit" -> {
                statement.setMaxRows(3);
                statement.setFetchSize(2);
                printRows(statement.executeQuery(argument));
            }
            case "!views" -> printRows(catalog.getTables(null, connection.getSchema(), "%", new String[] {"VIEW"}));
            case "!metadata" -> callEverything(catalog, connection.getSchema());
            default -> throw new IllegalArgumentException(verb);
        }
    }

    static void bindEveryType(PreparedStatement prepared) throws SQLException {
        prepared.setBoolean(1, true);
        prepared.setByte(2, (byte) -128);
        prepared.setShort(3, (short) 300);
        prepared.setInt(4, Integer.MIN_VALUE);
        prepared.setLong(5, Long.MAX_VALUE);
        prepared.setFloat(6, 0.1f);
        prepared.setDouble(7, -1.5e-7);
        prepared.setBigDecimal(8, new BigDecimal("12345.60"));
        prepared.setString(9, "it's \"so\"? -- żó;");
        prepared.setDate(10, Date.valueOf("2020-02-29"));
        prepared.setTimestamp(11, Timestamp.valueOf("2020-01-02 03:04:05.123456789"));
        prepared.setBinaryStream(12, new ByteArrayInputStream(new byte[] {'a', 'b'}));
        prepared.setNull(13, Types.INTEGER);
    }

    /** Calls each method of DatabaseMetaData. Those that take names get the tables `items` and `sales`. */
    static void callEverything(DatabaseMetaData catalog, String schema) throws Exception {
        Method[] methods = DatabaseMetaData.class.getDeclaredMethods();
        Arrays.sort(methods, Comparator.comparing(Method::getName).thenComparing(Method::getParameterCount));
        for (Method method : methods) {
            Object answer;
            try {
                answer = method.invoke(catalog, argumentsOf(method, schema));
            } catch (InvocationTargetException e) {
                answer = e.getCause().getClass().getSimpleName();
            }
            if (answer instanceof Connection) answer = "a connection";
            if (method.getName().equals("getURL")) answer = answer.toString().replaceAll(":[0-9]+", ":PORT");
            if (answer instanceof ResultSet rows) {
                printRow(method.getName() + ":");
                printTable(rows, method.getName().equals("getSchemas") && method.getParameterCount() == 0, schema);
            } else {
                printRow(method.getName(), answer);
            }
        }
    }

    static Object[] argumentsOf(Method method, String schema) {
        String[] names = switch (method.getName()) {
            case "getSchemas" -> new String[] {null, schema.substring(0, schema.length() - 1) + "_"};
            case "getTables", "getColumns" -> new String[] {null, schema, "%", "%"};
            case "getFunctions" -> new String[] {null, null, "upper"};
            default -> new String[] {null, schema, "items", null, schema, "sales"};
        };
        Class<?>[] types = method.getParameterTypes();
        Object[] values = new Object[types.length];
        for (int i = 0; i < types.length; i++) {
            if (types[i] == String.class) values[i] = names[i];
            if (types[i] == int.class) values[i] = 0;
            if (types[i] == boolean.class) values[i] = false;
        }
        return values;
    }

    /** Hive lists tables in no order, so rows are put in that of their tables. */
    static void printTable(ResultSet rows, boolean hasOtherSchemas, String schema) {
        try {
            ResultSetMetaData columns = rows.getMetaData();
            Object[] heading = new Object[columns.getColumnCount()];
            for (int i = 0; i < heading.length; i++)
                heading[i] = columns.getColumnName(i + 1) + ":" + columns.getColumnTypeName(i + 1);
            printRow(heading);
            List<String[]> table = readRows(rows);
            table.removeIf(row -> hasOtherSchemas && !row[0].equals(schema));
            int name = Arrays.asList(heading).indexOf("TABLE_NAME:string");
            table.sort(Comparator.comparing(row -> row[Math.max(name, 0)]));
            table.forEach(JdbcClient::printRow);
        } catch (SQLException | RuntimeException e) {
            // The driver makes up some empty result sets itself, without columns.
            printRow(e.getClass().getSimpleName());
        }
    }

    /** A line for each value, with all that the driver says of its column. */
    static void printObjects(ResultSet rows) throws SQLException {
        ResultSetMetaData columns = rows.getMetaData();
        while (rows.next()) {
            for (int i = 1; i <= columns.getColumnCount(); i++) {
                Object value = rows.getObject(i);
                printRow(columns.getColumnLabel(i), columns.getColumnType(i), columns.getColumnTypeName(i),
                    columns.getPrecision(i), columns.getScale(i), value == null ? null : value.getClass().getName(),
                    rows.getString(i));
            }
        }
    }

    static void cancel(Statement statement) {
        try {
            statement.cancel();
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    static List<String[]> readRows(ResultSet rows) throws SQLException {
        List<String[]> table = new ArrayList<>();
        int width = rows.getMetaData().getColumnCount();
        while (rows.next()) {
            String[] cells = new String[width];
            for (int i = 0; i < width; i++) cells[i] = rows.getString(i + 1);
            table.add(cells);
        }
        return table;
    }

    static void printRows(ResultSet rows) throws SQLException {
        readRows(rows).forEach(JdbcClient::printRow);
    }

    static void printRow(Object... cells) {
        StringJoiner line = new StringJoiner("\t");
        for (Object cell : cells) line.add(cell == null ? "NULL" : cell.toString());
        System.out.println(line);
    }
}
