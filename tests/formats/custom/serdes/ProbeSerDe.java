package example;

import java.util.List;
import java.util.Properties;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.serde2.AbstractSerDe;
import org.apache.hadoop.hive.serde2.objectinspector.*;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;

/** Each row tells the job's value of the key that its line names. It is set up as Hive 3 would do it. */
public class ProbeSerDe extends AbstractSerDe {
    private Configuration job;

    public void initialize(Configuration job, Properties table) {
        this.job = job;
    }

    @Override
    public Object deserialize(Writable line) {
        return new Object[] {line.toString(), job.get(line.toString())};
    }

    @Override
    public Writable serialize(Object row, ObjectInspector inspector) {
        throw new UnsupportedOperationException("It only reads");
    }

    @Override
    public Class<? extends Writable> getSerializedClass() {
        return Text.class;
    }

    @Override
    public ObjectInspector getObjectInspector() {
        ObjectInspector text = PrimitiveObjectInspectorFactory.javaStringObjectInspector;
        return ObjectInspectorFactory.getStandardStructObjectInspector(List.of("Key", "its value"), List.of(text, text));
    }
}
