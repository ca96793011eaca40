import java.sql.SQLException;
import java.util.Scanner;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import org.postgresql.ds.PGSimpleDataSource;

/** Drives the recipe as blocks.pl describes. */
public final class Draw {
  private static long persist(Ids ids) {
    while (true) {
      try {
        return ids.next();
      } catch (SQLException error) {
        System.err.println(error);
        LockSupport.parkNanos(200_000_000);
      }
    }
  }

  public static void main(String[] arguments) throws InterruptedException {
    var pool = new PGSimpleDataSource();
    pool.setUrl("jdbc:postgresql://127.0.0.1:%s/%s?user=app"
        .formatted(System.getenv("PGPORT"), System.getenv("PGDATABASE")));
    var ids = new Ids(pool);
    for (var input = new Scanner(System.in); input.hasNextInt();) {
      int count = input.nextInt();
      var drawn = new ConcurrentLinkedQueue<String>();
      var threads = new Thread[4];
      for (int index = 0; index < threads.length; index++) {
        threads[index] = new Thread(() -> {
          for (int done = 0; done < count; done++) {
            drawn.add(Long.toString(persist(ids)));
          }
        });
        threads[index].start();
      }
      for (var thread : threads) {
        thread.join();
      }
      System.out.println(String.join(" ", drawn));
    }
  }
}
