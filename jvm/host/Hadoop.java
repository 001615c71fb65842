package skep;

import java.net.URL;
import java.time.Instant;
import java.util.Map;
import java.util.UUID;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.ql.exec.MapredContext;
import org.apache.hadoop.hive.ql.security.SessionStateUserAuthenticator;
import org.apache.hadoop.hive.ql.session.SessionState;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.Reporter;

/** What code that was written for Hive expects to find around it. */
final class Hadoop {
    /** Read once, and only if needed. */
    private static final class Defaults {
        static final HiveConf CONF = read();

        private static HiveConf read() {
            HiveConf.setHiveSiteLocation((URL) null); // the worker sends the settings, less the secrets
            HiveConf conf = new HiveConf(new JobConf(), HiveConf.class);
            conf.size(); // parses the files
            return conf;
        }
    }

    static Class<?> load(String name) {
        try {
            return Class.forName(name, true, Session.current().loader());
        } catch (ClassNotFoundException e) {
            throw new Failure("Class " + name + " not found. Name its jar in ADD JAR or USING JAR");
        }
    }

    /** Hive's defaults, under these settings. */
    static JobConf configuration(Map<String, String> settings) {
        JobConf conf = new JobConf(Defaults.CONF);
        conf.setClassLoader(Session.current().loader());
        settings.forEach(conf::set);
        return conf;
    }

    /** Makes SessionState.get() answer on this thread. Starting it would open a metastore. */
    static void attachSession(Map<String, String> settings) {
        Session session = Session.current();
        HiveConf conf = new HiveConf(Defaults.CONF);
        conf.set("hive.session.id", UUID.randomUUID().toString()); // or Hive makes one, and prints it
        settings.forEach(conf::set);
        SessionState state = new SessionState(conf, session.user()) {
            @Override
            public Instant getQueryCurrentTimestamp() {
                return session.start();
            }
        };
        conf.setClassLoader(session.loader()); // over the one that it has just put there
        SessionStateUserAuthenticator authenticator = new SessionStateUserAuthenticator();
        authenticator.setConf(conf);
        authenticator.setSessionState(state);
        state.setAuthenticator(authenticator);
        state.setCurrentDatabase(session.database());
        SessionState.setCurrentSessionState(state);
    }

    /** Makes MapredContext.get() answer on this thread. */
    static MapredContext attachTask(Map<String, String> settings) {
        MapredContext context = MapredContext.init(true, configuration(settings));
        context.setReporter(Reporter.NULL);
        return context;
    }
}
