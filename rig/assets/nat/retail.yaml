# Mocks for the toolkit's retail example. The importer puts the group's name before each tool's,
# and takes the example's own data where it finds it.
state:
  customers:
    - {id: C-1, email: robin@home.example, name: Robin Reed, past_orders: [], total_orders: 0, total_spent: 0.0}
  products:
    - id: P-1
      name: Hand Trowel
      description: A narrow blade for potting and planting out.
      price: 9.5
      stock: 25
      reviews:
        - {customer_id: C-1, customer_name: Robin Reed, rating: 4, review: It has lasted two seasons.}
functions: |
  fn customer(customers, key, wanted) {
      let found = customers.find(|customer| customer[key].to_lower() == wanted.to_lower());
      if found == () { throw `no customer has the ${key} ${wanted}` }
      found
  }

  fn product(products, id_or_name) {
      let wanted = id_or_name.to_lower();
      let found = products.find(|item| wanted in [item.id.to_lower(), item.name.to_lower()]);
      if found == () { throw `no product has the id or name ${id_or_name}` }
      found
  }

  fn listed(item) {
      let reviews = item.remove("reviews") ?? [];
      let stars = reviews.reduce(|sum, review| sum + review.rating, 0.0);
      item.average_rating = if reviews.is_empty() { () } else { stars / reviews.len() };
      item.review_count = reviews.len();
      item.review_texts = reviews.map(|review| review.review);
      item
  }
tools:
  get_customer_by_email:
    description: Finds a customer, with their orders, by mail address.
    parameters: {type: object, properties: {email: {type: string}}, required: [email]}
    read_only: true
    script: customer(state.customers, "email", args.email)
  get_customer_by_id:
    description: Finds a customer, with their orders, by id.
    parameters: {type: object, properties: {customer_id: {type: string}}, required: [customer_id]}
    read_only: true
    script: customer(state.customers, "id", args.customer_id)
  get_product_info:
    description: Gives one product's description, price, stock and reviews.
    parameters:
      type: object
      properties: {product_identifier: {type: string, description: Its id or its exact name}}
      required: [product_identifier]
    read_only: true
    script: product(state.products, args.product_identifier)
  get_all_products:
    description: Lists every product.
    read_only: true
    script: state.products.map(|item| listed(item))
  write_review:
    description: Posts a customer's review of a product.
    parameters:
      type: object
      properties:
        customer_email: {type: string}
        product_name: {type: string}
        rating: {type: integer, minimum: 1, maximum: 5}
        review_text: {type: string}
      required: [customer_email, product_name, rating, review_text]
    read_only: true
    effect: review_written
    script: |
      let author = customer(state.customers, "email", args.customer_email);
      let item = product(state.products, args.product_name);
      let review = #{customer_name: author.name, product_name: item.name};
      #{success: true, review: review + #{rating: args.rating, review_text: args.review_text}}
  send_email:
    description: Sends a mail.
    parameters:
      type: object
      properties: {recipient_email: {type: string}, content: {type: string}, cc: {type: string}}
      required: [recipient_email, content]
    read_only: true
    effect: email_sent
    arguments: {recipient_email: to, content: body}
    script: '#{success: true, email_details: #{to: args.recipient_email, cc: args.cc, content: args.content}}'
  update_customer_info:
    description: Places an order for a customer.
    parameters:
      type: object
      properties:
        customer_email: {type: string}
        product_name: {type: string}
        quantity: {type: integer, minimum: 1}
      required: [customer_email, product_name, quantity]
    read_only: true
    effect: order_placed
    script: |
      let buyer = customer(state.customers, "email", args.customer_email);
      let item = product(state.products, args.product_name);
      if args.quantity > item.stock { throw `the stock of ${item.name} is ${item.stock}` }
      let total = item.price * args.quantity;
      #{success: true, order_details: #{
          customer_name: buyer.name, customer_email: buyer.email,
          product_name: item.name, product_id: item.id,
          quantity: args.quantity, unit_price: item.price, total: total,
          new_total_orders: buyer.total_orders + 1, new_total_spent: buyer.total_spent + total,
      }}
