import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.Statement;

/** Runs an SQL file as Liquibase and jOOQ do, and leaves it to the driver to split it. */
public final class RunScript {
  private RunScript() {}

  public static void main(String[] arguments) throws Exception {
    try (Connection connection = DriverManager.getConnection(arguments[0]);
        Statement statement = connection.createStatement()) {
      statement.execute(Files.readString(Path.of(arguments[1])));
    }
  }
}
