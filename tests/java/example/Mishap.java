package example;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.hive.ql.exec.UDF;
import org.apache.hadoop.hive.ql.udf.UDFType;

/** Does what careless code does, and tells about the JVM that it runs in. */
@UDFType(deterministic = false)
public class Mishap extends UDF {
    private static final List<long[]> HOARD = new ArrayList<>();

    public String evaluate(String deed, String detail) throws Exception {
        switch (deed) {
            case "pid":
                return Long.toString(ProcessHandle.current().pid());
            case "variable":
                return System.getenv(detail);
            case "litter":
                return Files.createTempFile("litter", "").toString();
            case "print":
                System.out.println(detail);
                System.out.close();
                return Integer.toString(System.in.read());
            case "interrupt":
                Thread.currentThread().interrupt();
                return detail;
            case "exit":
                System.exit(7);
            case "hoard":
                while (true)
                    HOARD.add(new long[1000]);
            case "recurse":
                return evaluate(deed, detail) + "!";
            default:
                Files.writeString(Path.of(detail), evaluate("pid", null));
                while (true)
                    Thread.onSpinWait();
        }
    }
}
