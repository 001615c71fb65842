import com.sun.management.OperatingSystemMXBean;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;

/**
 * The JDBC side of clients.py. It connects to the URL that is its argument. Then, for each query on standard input, it
 * reads every value by the getter for its type, and prints the seconds taken, its CPU seconds, and the digest.
 */
public class JdbcBench {
    public static void main(String[] arguments) throws Exception {
        OperatingSystemMXBean system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
        BufferedReader queries = new BufferedReader(new InputStreamReader(System.in));
        try (Connection connection = DriverManager.getConnection(arguments[0], "tester", "x")) {
            for (String sql; (sql = queries.readLine()) != null;) {
                long[] digest = new long[9];
                long start = System.nanoTime(), startCpu = system.getProcessCpuTime();
                try (Statement statement = connection.createStatement(); ResultSet rows = statement.executeQuery(sql)) {
                    while (rows.next()) add(rows, digest);
                }
                System.out.print((System.nanoTime() - start) / 1e9 + " " + (system.getProcessCpuTime() - startCpu) / 1e9);
                for (long sum : digest) System.out.print(" " + sum);
                System.out.println();
            }
        }
    }

    static void add(ResultSet row, long[] digest) throws SQLException {
        digest[0]++;
        digest[1] += row.getLong(1);
        digest[2] += row.getInt(2) - (row.wasNull() ? 1 : 0);
        digest[3] += (long) (row.getDouble(3) * 4);
        digest[4] += row.getBigDecimal(4).movePointRight(2).longValue();
        digest[5] += row.getString(5).length();
        digest[6] += row.getBoolean(6) ? 1 : 0;
        digest[7] += row.getDate(7).getTime() / 1000;
        digest[8] += row.getTimestamp(8).getTime() / 1000;
    }
}
