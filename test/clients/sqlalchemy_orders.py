from sqlalchemy import BigInteger, Column, Text, create_engine, func, insert
from sqlalchemy.orm import Session, declarative_base

Base = declarative_base()


class Order(Base):
    __tablename__ = "orders"
    id = Column(BigInteger, primary_key=True, server_default=func.snowflake_nextval())
    item = Column(Text)


engine = create_engine("postgresql+psycopg2://")
items = [f"bulk {n}" for n in range(1000)]

Base.metadata.create_all(engine)
with Session(engine) as session, session.begin():
    one = Order(item="tea")
    session.add(one)
    session.flush()
    rows = [{"item": item} for item in items]
    many = session.execute(insert(Order).values(rows).returning(Order.id, Order.item)).all()

    for order in [one, *many]:
        print(f"{order.item}|{order.id}")
