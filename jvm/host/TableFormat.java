package skep;

import java.lang.reflect.Method;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Properties;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.serde2.AbstractSerDe;
import org.apache.hadoop.hive.serde2.objectinspector.StructObjectInspector;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.util.ReflectionUtils;

/** A table's classes, set up as a task of Hive's would: from a layout of storage/formats/java/java.h. */
final class TableFormat {
    private static final String OWN = "skep.", SETTING = "skep.setting.";

    final Properties properties = new Properties();
    final JobConf job;

    /** The texts from `start` on are keys and values in turn. */
    static TableFormat of(String[] texts, int start) {
        Map<String, String> layout = new LinkedHashMap<>();
        for (int i = start; i < texts.length; i += 2)
            layout.put(texts[i], texts[i + 1]);
        return new TableFormat(layout);
    }

    private TableFormat(Map<String, String> layout) {
        Map<String, String> settings = new LinkedHashMap<>();
        layout.forEach((key, value) -> {
            if (key.startsWith(SETTING))
                settings.put(key.substring(SETTING.length()), value);
            else if (!key.startsWith(OWN))
                properties.setProperty(key, value);
        });
        job = Hadoop.configuration(settings);
        properties.forEach((key, value) -> job.set((String) key, (String) value));
        LentFiles.install(job);
    }

    int count(String key) {
        try {
            return Integer.parseUnsignedInt(properties.getProperty(key, "0"));
        } catch (NumberFormatException e) {
            throw new Failure("The property " + key + " is not a number of lines");
        }
    }

    Class<?> load(String key) {
        return Hadoop.load(properties.getProperty(key));
    }

    <T> T make(Class<?> loaded, Class<T> kind) {
        if (!kind.isAssignableFrom(loaded))
            throw new Failure(loaded.getName() + " is not an " + kind.getName());
        return kind.cast(ReflectionUtils.newInstance(loaded, job));
    }

    AbstractSerDe serde() throws Exception {
        AbstractSerDe serde = make(load("serialization.lib"), AbstractSerDe.class);
        serde.initialize(job, properties, null);
        Method older = olderInitializer(serde.getClass());
        if (older != null)
            older.invoke(serde, job, properties);
        return serde;
    }

    /** What a SerDe that was built for Hive 3 or before has in place of today's, which then only reads the columns. */
    private static Method olderInitializer(Class<?> serde) {
        try {
            Method current = serde.getMethod("initialize", Configuration.class, Properties.class, Properties.class);
            return current.getDeclaringClass() == AbstractSerDe.class
                ? serde.getMethod("initialize", Configuration.class, Properties.class) : null;
        } catch (NoSuchMethodException e) {
            return null;
        }
    }

    static StructObjectInspector rowInspector(AbstractSerDe serde) throws Exception {
        if (serde.getObjectInspector() instanceof StructObjectInspector row)
            return row;
        throw new Failure("The ObjectInspector of " + serde.getClass().getName() + " is not of a struct");
    }
}
