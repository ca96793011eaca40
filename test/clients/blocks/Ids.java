import java.sql.SQLException;
import java.util.ArrayDeque;
import javax.sql.DataSource;

public final class Ids {
  private final DataSource pool;
  private final ArrayDeque<Long> block = new ArrayDeque<>();
  private long fetchedAt;

  public Ids(DataSource pool) {
    this.pool = pool;
  }

  public synchronized long next() throws SQLException {
    if (block.isEmpty() || Math.abs(System.currentTimeMillis() - fetchedAt) > 1000) {
      block.clear();
      try (var connection = pool.getConnection(); var query = connection.createStatement()) {
        connection.setAutoCommit(true);
        var rows = query.executeQuery("SELECT snowflake.snowflake_nextvals(200)");
        while (rows.next()) {
          block.add(rows.getLong(1));
        }
      }
      fetchedAt = System.currentTimeMillis();
    }
    return block.remove();
  }
}
